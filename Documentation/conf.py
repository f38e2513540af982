# SPDX-License-Identifier: GPL-2.0
"""Sphinx's settings: sphinx-build Documentation OUTPUT."""

project = "pmu_ext"
highlight_language = "none"
html_show_copyright = False
# With this, a reference that leads nowhere is a warning, and `make lint` fails on those.
nitpicky = True
