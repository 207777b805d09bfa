subdir('stand_in')
subdir('stand_in_tests')
