"""A selected run skips coverage's reports, whose thresholds it could not meet."""

import os

import miyabi_report

REPORTING = ("annotate", "combine", "html", "json", "lcov", "report", "xml")


def attach(cmdline):
    if miyabi_report.RUN["only"] is None:
        return
    command_line = cmdline.CoverageScript.command_line

    def without_reports(self, argv):
        skip = "MIYABI_HOOKS" in os.environ and argv and argv[0] in REPORTING
        return 0 if skip else command_line(self, argv)

    cmdline.CoverageScript.command_line = without_reports
