"""The one family of errors. A message names the file, the cause and the remedy."""


class AutoSegDoseError(Exception):
    """Anything that the library refuses to do."""


class InputError(AutoSegDoseError):
    """A file or a setting cannot be used."""


class OutputError(AutoSegDoseError):
    """A result cannot be written."""


class ModelError(AutoSegDoseError):
    """A model folder cannot be used."""


class Cancelled(AutoSegDoseError):
    """Raised by a progress callback to stop the work."""
