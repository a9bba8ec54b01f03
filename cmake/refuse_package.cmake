# cpack reads this in a build whose GPU code suits only the machine that made it.
message(FATAL_ERROR "edgefuse: a package needs code for every GPU, but this build has it only for "
                    "this machine's. Configure with -DEDGEFUSE_ALL_GPUS=ON, or name the cards in "
                    "CMAKE_CUDA_ARCHITECTURES, and run cpack again")
