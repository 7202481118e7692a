from django.apps import AppConfig


class CompactionConfig(AppConfig):
    name = "apps.compaction"

    def ready(self) -> None:
        from apps.compaction.services.wishes import withdraw
        from apps.recording.services.messages import on_withdrawal

        on_withdrawal(withdraw)
