ENVIRONMENT = "../../envs/adstage.yaml"

PYTHON = shlex.quote(sys.executable)
if workflow.deployment_settings.deployment_method:
    PYTHON = f"PYTHONPATH={shlex.quote(str(plan.code.absolute()))} python"


def growing(base, per_million_cells=0):
    """A request that grows with the study, and doubles with each retry."""
    first = base + per_million_cells * plan.cells / 1e6
    return lambda wildcards, attempt: round(first * 2 ** (attempt - 1))


wildcard_constraints:
    cohort="[^/]+",
    visit="[^/]+",
    digest="[0-9a-f]+",
    shard="[0-9]+",
