- title: Cello
  owner: person
  description: Practice, lessons and the instrument itself.
  sessions:
    - title: A plan for the prelude
      turns:
        - I have half an hour, three times a week. Can I learn the G major prelude by midsummer?
        - |
          Yes, at a walking pace. It has 42 bars, and most of the first half is one bowing pattern.

          | Minutes | Work |
          |---|---|
          | 5 | Open strings, crossing G, D and A with a loose thumb |
          | 15 | Two new bars: as chords first, then as written |
          | 10 | Everything so far, slowly, without stopping |

          Two bars a week gets you to the end in about five months.
        - Evenings are tricky. I can't be loud after eight.
        - Then use a heavy practice mute on weekdays and work on the left hand. Keep tone and bowing
          for Sunday morning, when you can play out.
        - Good. Should I use the metronome from the start?
        - Not for new bars. Once one is even, set it to 40 and go up by four only after three clean
          runs in a row.
      compaction:
        summary: Isaura is learning the G major prelude by midsummer, in three half hours a week.
        decisions: [Two new bars a week, Muted left-hand work on weekdays, Tone and bowing on Sundays]
        open_questions: ["Which fingering does Tobiah want after the pause?"]
    - title: The A string squeaks
      turns:
        - The A string whistles whenever I cross to it. Is the string worn out?
        - Does it also whistle when you start on the A from silence, or only after a crossing?
        - Only after a crossing.
        - |
          Then the string is probably fine, and the bow is arriving at a slant. Try this:

          1. Stop the bow on the D string.
          2. Tilt to the A without moving along the hair.
          3. Check in a mirror that the bow is parallel to the bridge, then draw.

          Shorten the stop a little each day.
        - That fixed it four times out of five. Thank you!
      compaction:
        summary: The A string whistled after crossings because the bow was slanted. Stopping and
          tilting cured most of it, so no new string is needed.
- title: Harbour tapes
  owner: person
  description: Two hundred reels of interviews with dock workers.
  sessions:
    - title: Checking the transfers
      turns:
        - I need to be able to prove that no WAV file changed on its way to the store.
        - |
          Make a list of checksums before the copy, and check it afterwards:

          ```sh
          find . -name '*.wav' -exec sha256sum {} + > transfers.sha256
          sha256sum --check --quiet transfers.sha256   # at the other end
          ```

          The second command prints nothing when every file matches.
        - Reel 114 fails. I edited its description after making the list.
        - The description is stored inside the file, so that changes the checksum. Finish the metadata
          first, then make the list again for that reel.
      compaction:
        summary: Transfers are checked with SHA-256 lists, made once the metadata is final.
        warnings: [Reel 114 needs a new checksum]
    - title: Letter to the port authority
      turns:
        - Draft a note asking whether we may publish the 1974 interviews. Tell them we'll be done in May.
        - |
          > Dear Ms Aldous,
          >
          > We are preserving the interviews recorded at the harbour in 1974, and would like to
          > publish a selection. Could you tell us who holds the rights?

          I left May out, because it would read as a promise from the archive. Shall I add it as an estimate?
        - No, you're right. Leave it out.
- title: Archive handbook
  owner: colleague
  description: How we do things. Shared with everyone.
  shared: true
  sessions:
    - title: Naming files
      turns:
        - Suggest a file name pattern for reels that sorts well and survives any file system.
        - "Use `collection_reel_side_version`, in lower case with padded numbers: `harbour_0114_a_master.wav`.
          Keep titles and speakers in the catalogue, since those get corrected and names should not."
        - Agreed. That goes in the handbook.
