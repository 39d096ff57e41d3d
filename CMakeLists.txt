cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(ShapePrior)

# The ExtensionsIndex reads these addresses as text, so they hold no variable. docs/architecture.md says how to publish.
set(EXTENSION_HOMEPAGE "https://example.org/ShapePrior")
set(EXTENSION_CONTRIBUTORS "The ShapePrior project")
set(EXTENSION_DESCRIPTION "Segment an organ from a few clicks with ShapeForest or Sparse Shape Composition priors. \
Comes with priors for the liver, spleen, lungs and deep brain, and learns your own. Research software, not a medical device.")
set(EXTENSION_ICONURL "https://example.org/ShapePrior/raw/main/Resources/ShapePrior.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/ShapePrior/raw/main/Screenshots/refined.png https://example.org/ShapePrior/raw/main/Screenshots/landmarks.png")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Installs the Python files and the resources that match these patterns, at any depth below the calling folder.
# A new file needs no entry here: each build looks again.
function(shapeprior_install name)
  cmake_parse_arguments(PARSE_ARGV 1 PATTERN "" "" "SCRIPTS;RESOURCES")
  foreach(kind SCRIPTS RESOURCES)
    file(GLOB_RECURSE ${kind} CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${PATTERN_${kind}})
  endforeach()
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${SCRIPTS} RESOURCES ${RESOURCES} ${PATTERN_UNPARSED_ARGUMENTS})
endfunction()

# From the module's folder, as ../ShapePriorLib, the library would build and be left out of the package.
shapeprior_install(ShapePriorLib SCRIPTS "ShapePriorLib/*.py" RESOURCES "ShapePriorLib/data/*")

install(FILES "${EXTENSION_LICENSE_FILE}" DESTINATION "${Slicer_INSTALL_THIRDPARTY_SHARE_DIR}" COMPONENT RuntimeLibraries)

add_subdirectory(ShapePrior)
add_subdirectory(ShapePriorTrainer)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
