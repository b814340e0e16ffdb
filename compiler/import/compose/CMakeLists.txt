target_sources(tcc_import PRIVATE
  Einsum.cpp
  GridSample.cpp
  Indexing.cpp
  Losses.cpp
  Math.cpp
  Products.cpp
  Recurrent.cpp
  Resize.cpp
  Scatter.cpp
  Sort.cpp
  Statistics.cpp
  Training.cpp
  Windows.cpp)
