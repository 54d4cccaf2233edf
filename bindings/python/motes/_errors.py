"""The package's exceptions. A wrong argument is a plain `ValueError`."""


class Error(Exception):
    """The base of this package's own exceptions."""


class FileError(Error):
    """A scenario, log or checkpoint cannot be read, understood or written."""


class FilterError(Error):
    """The model gave a NaN, or cannot do what was asked."""
