"""Settings of the neural models."""

from typing import Literal

from recloop_schemas.options import Options


class Gru4RecSettings(Options):
    """GRU4Rec."""

    name: Literal["gru4rec"] = "gru4rec"


class NarmSettings(Options):
    """NARM."""

    name: Literal["narm"] = "narm"


class SasRecSettings(Options):
    """SASRec."""

    name: Literal["sasrec"] = "sasrec"
