_target_: ../mine.py:Guess
tau: 0.5
files: [../weights.txt]
