# An application with a model compiled into it, built against an installed tcc:
#
#   cmake -S examples/cmake -B build-example -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build-example
#   build-example/classify examples/demo/sneaker.pgm
cmake_minimum_required(VERSION 3.20)
project(classify LANGUAGES C)

find_package(tcc 0.1 REQUIRED)

tcc_add_model(fashion MODEL ../demo/fashion.pt2)
add_executable(classify ../classify.c)
target_link_libraries(classify PRIVATE fashion)

# This one opens a compiled model by its path, with the runtime library.
add_executable(open_model ../open_model.c)
target_link_libraries(open_model PRIVATE tcc::runtime)
