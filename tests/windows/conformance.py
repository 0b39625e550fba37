"""Runs the task, log and session conformance cases in the folder that is given, on the executable under Wine."""

import sys
import unittest
from collections.abc import Iterator

MODULES = ["test_task", "test_log", "test_session"]
# The cases that Wine cannot run, and why.
LEFT_OUT = {
    "test_declares_normalized_paths": "needs a Windows git",
    "test_temporary_events_are_grouped_by_task_apart_from_formal_ones": "needs a Windows git",
    "test_temporary_identity_must_match_the_task_record": "needs a Windows git",
    "test_a_linked_week_file_is_not_written_through": "needs a symbolic link, which Wine shows as a plain file",
}


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from cases(test) if isinstance(test, unittest.TestSuite) else [test]


def main(folder: str) -> bool:
    sys.path.insert(0, folder)
    found = list(cases(unittest.defaultTestLoader.loadTestsFromNames(MODULES)))
    for name, reason in LEFT_OUT.items():
        print(f"Left out: {name}, which {reason}.")
    wanted = [case for case in found if case.id().split(".")[-1] not in LEFT_OUT]
    return unittest.TextTestRunner().run(unittest.TestSuite(wanted)).wasSuccessful()


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
