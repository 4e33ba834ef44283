# What the slides' comparisons share. Their other settings are the best of shakya/sweep, which ran
# on another seed.
defaults: [/study/shakya/_limits, _self_]
trials: 50
algorithm:
  transform: log # DEUM's fitness model as on slide 32: -ln f, with no constant term.
  intercept: false
