home:
  name: Home
  constitution: {id: user.isaura.cello}
  public_profile:
    display_name: Isaura
    goal: Play the first Bach suite by midsummer
    experience: beginner
    learning_style: hands_on
    pace: relaxed
    motivation: stress_relief
  portable_preferences:
    noise_mode: quiet_preferred
    session_length: 30_minutes
    budget_range: low
    pressure_tolerance: low
    feedback_style: encouraging
  current_skills:
    skills_acquired: [first position, slurs, G major in two octaves]
    current_focus: String crossings in the prelude
    struggle_areas: [shifting to fourth position, a tense bow thumb]
  availability:
    best_times: [Tuesday evening, Sunday morning]
  progress:
    - {date: "2026-10-11", text: Played the first minuet through without stopping.}
    - {date: "2026-11-22", text: "The prelude as far as the pause, at half speed."}
  private_context:
    neighbor_situation: The couple downstairs have a newborn, and have complained twice.
    financial_constraint: Still paying off her brother's loan.
    health_conditions: Tendinitis in the right wrist.
work:
  name: Work
  active_when: [{space: [office]}]
  constitution: {id: work.professional.envoy}
  public_profile:
    display_name: Isaura Venn
    role: Sound archivist
    team: Preservation
    goal: Digitise the harbour tapes before they decay
    experience: advanced
  portable_preferences: {feedback_style: direct}
  shared_with_manager: {workload_level: high}
  private_context:
    financial_constraint: Still paying off her brother's loan.
