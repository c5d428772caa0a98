from .choice import open_engine as open_engine, settings_for as settings_for
from .seam import (
    Answer as Answer,
    Engine as Engine,
    EngineError as EngineError,
    Reply as Reply,
    Role as Role,
    Task as Task,
)
from .settings import EngineConfig as EngineConfig, EngineSettings as EngineSettings
from .status import EngineStatus as EngineStatus, probe as probe
from .transcripts import Turn as Turn, readable_transcript as readable_transcript
