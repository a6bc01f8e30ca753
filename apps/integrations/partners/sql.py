from pathlib import Path

from zapcore.runtime.db import Statements

statements = Statements(Path(__file__).with_name("partners.sql"))
