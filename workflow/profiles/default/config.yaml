# Snakemake finds this through the `profiles` link beside the Snakefile.
# The same command then carries on after Ctrl-C.
rerun-incomplete: true
