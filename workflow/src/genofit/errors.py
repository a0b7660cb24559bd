"""Faults that the user can fix. They are shown as one message, with no traceback."""


class UserError(Exception):
    """Says where, what, and what to do."""


class ConfigError(UserError):
    """A fault in one config key. Whoever knows the config file adds its name and line."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"
