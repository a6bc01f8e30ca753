"""What passes between the lanes with a run."""

from django.db import models

from apps.connections.models import SealedRow


class TranscriptPiece(SealedRow):
    """Part of the replies that a step had before it was handed over. They are not yet redacted."""

    id = models.UUIDField(primary_key=True)
    run_id = models.UUIDField(db_index=True)
    step_name = models.TextField()
    is_index = models.BooleanField()  # it lists the other pieces, and is written last
