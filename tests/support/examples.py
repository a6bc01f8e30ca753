from tests.support.stack import ROOT
from zapcore.formats.jsonio import load_document


def example(name):
    return load_document((ROOT / "examples" / f"{name}.yaml").read_bytes())
