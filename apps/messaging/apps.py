from django.apps import AppConfig


class MessagingConfig(AppConfig):
    name = "apps.messaging"

    def ready(self) -> None:
        from apps.messaging.services.handoffs import withdraw_words
        from apps.recording.services.messages import on_withdrawal

        on_withdrawal(withdraw_words)
