# Hosts of an installed gk:
#   cmake -S examples/embed -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.25)
project(gk_examples C CXX)

if(NOT TARGET gk::gk)
  find_package(gk REQUIRED)
endif()

function(example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gk::gk ${ARGN})
endfunction()

example(minimal minimal.cpp)
example(minimal_c minimal.c)
example(formula formula.cpp)
set_target_properties(minimal_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  example(mpi_ranks mpi_ranks.cpp MPI::MPI_CXX)
endif()

find_package(CUDAToolkit)
if(CUDAToolkit_FOUND)
  example(conjugate_gradients conjugate_gradients.cpp CUDA::cublas)
  example(fft_convolution fft_convolution.cpp CUDA::cufft)
endif()
if(CUDAToolkit_FOUND AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  enable_language(CUDA)
  example(cuda_graph cuda_graph.cu)
endif()
