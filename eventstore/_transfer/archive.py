"""Export and import of a tenant's log, exactly. docs/formats.md defines the file."""

from eventstore._transfer.archive_export import export
from eventstore._transfer.archive_format import Counts, is_archive
from eventstore._transfer.archive_restore import restore

__all__ = ["Counts", "export", "is_archive", "restore"]
