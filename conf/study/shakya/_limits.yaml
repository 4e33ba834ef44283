# The limits of the slides' experiments, and of the sweep that finds their settings.
stop:
  max_evaluations: 1000000 # as slide 47 shows
  max_generations: 1000
