"""What the Snakemake rules call: the plan of a run, and its jobs."""
