"""The versions of results. Stored trials of another version stay readable, and are not reused."""

# Raise it with a change that gives a seed another result under many algorithms or a problem.
ENGINE_VERSION = 1
# For a change to one algorithm, raise its own. Those that are not listed have version 1.
ALGORITHM_VERSIONS = {"Auto": 2}


def raised_versions(algorithm: type) -> dict[str, int]:
    """Those of the shipped classes that an algorithm's class is, or derives from."""
    shipped = [
        each.__name__ for each in algorithm.__mro__ if each.__module__.startswith("eda_core.")
    ]
    return {name: ALGORITHM_VERSIONS[name] for name in shipped if name in ALGORITHM_VERSIONS}
