"""MATLAB's `.fis` files, to and from knowledge bases."""

from xshell.exchange.fis.reading import read_fis
from xshell.exchange.fis.writing import write_fis

__all__ = ["read_fis", "write_fis"]
