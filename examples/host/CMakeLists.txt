# The same host with CMake, which needs the library installed.
cmake_minimum_required(VERSION 3.13)
project(host LANGUAGES Fortran)

find_package(PSolverAccel 1.0 REQUIRED)

add_executable(host host.f90)
target_link_libraries(host PRIVATE PSolverAccel::Fortran)
