"""A first config.yaml, drafted from what a folder holds."""

from adstage.study.survey.draft import draft_config

__all__ = ["draft_config"]
