cmake_minimum_required(VERSION 3.16)
project(rover LANGUAGES C CXX)
find_package(motes 0.1 REQUIRED)

add_executable(rover rover.cpp)
target_compile_features(rover PRIVATE cxx_std_17)
target_link_libraries(rover PRIVATE motes::motes)

add_executable(misuse misuse.c)
target_link_libraries(misuse PRIVATE motes::motes)

add_executable(calls calls.cpp)
target_compile_features(calls PRIVATE cxx_std_17)
target_link_libraries(calls PRIVATE motes::motes)
