# The settings of your study. While it names no cohorts, a synthetic demo runs.
# `adstage init FOLDER` drafts them from your files, and docs/settings.md lists them all.
# Relative paths start at the working directory.

results: results

# target: clinic                       # the cohort to stage; every other cohort is a source
# cohorts:
#   adni:
#     table: adni_features.csv         # ready-made features: one file, or a list to join
#   clinic:
#     participants: participants.tsv   # optional; one row per visit
#     freesurfer: freesurfer           # a SUBJECTS_DIR, or a pattern with {subject} and {session}
#     pet: pet/{subject}.nii.gz        # a pattern, or a BIDS root; optional
#     tracer: florbetaben              # unless a sidecar or a tracer column says
#     labels: {Normal: CN}             # only for spellings that adstage does not know
