from hatline.errors import HatlineError, HatlineWarning

__all__ = ["HatlineError", "HatlineWarning"]
