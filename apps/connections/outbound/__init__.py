"""The one road that every call to an app takes."""
