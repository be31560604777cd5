from tests.document.conftest import boxed, document, pump, scene

__all__ = ["boxed", "document", "pump", "scene"]
