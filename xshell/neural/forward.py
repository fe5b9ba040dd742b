from xshell.neural.batch import settled

__all__ = ["settled"]
