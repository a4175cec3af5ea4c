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

    def report(self) -> str:
        count = "a problem" if len(self.problems) == 1 else f"{len(self.problems)} problems"
        return "\n".join([f"adstage found {count}:", *(f"- {each}" for each in self.problems)])
