shapeprior_install(ShapePriorTrainer WITH_GENERIC_TESTS SCRIPTS "*.py" RESOURCES "Resources/*")

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ShapePriorTrainer.py)
endif()
