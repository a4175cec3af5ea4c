"""Mistakes that a user can put right."""


class StudyError(ValueError):
    """One or more problems, each naming its file, its cause and its fix.

    The command line and the workflow print these without a traceback.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)
