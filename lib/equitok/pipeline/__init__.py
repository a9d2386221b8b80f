"""Training as a list of stages.

`training` opens a run, `preflight` refuses what cannot work, and `runner` runs the stages that are not finished.
`stage` says what a stage is, and `stages/` has one module for each. A stage that reads the text declares `collectors/`,
and `passes` runs those of several stages together.
"""
