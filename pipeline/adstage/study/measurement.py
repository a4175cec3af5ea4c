"""Settings that decide how a visit is measured."""

from adstage.study.record import Record


class TextureSettings(Record):
    image: str = "norm.mgz"
    bins: int = 32


class PetSettings(Record):
    reference: str = "whole_cerebellum"


class MeasurementSettings(Record):
    texture: TextureSettings = TextureSettings()
    pet: PetSettings = PetSettings()
