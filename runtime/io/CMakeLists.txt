find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(TCC_LIBZIP zip REQUIRED)

add_library(
  tcc_io STATIC
  CheckpointApi.cpp
  Compression.cpp
  Conversion.cpp
  FileFormat.cpp
  Flatten.cpp
  Float8.cpp
  Ftz.cpp
  Hints.cpp
  Idx.cpp
  LazyStorage.cpp
  ModelRewriting.cpp
  Npy.cpp
  OrderedJobs.cpp
  Pickle.cpp
  PickleReader.cpp
  Pt2Head.cpp
  Pt2Weights.cpp
  Safetensors.cpp
  Saver.cpp
  TensorEntry.cpp
  TensorFile.cpp
  TensorOutput.cpp
  TorchLegacy.cpp
  TorchPickle.cpp
  TorchRewriting.cpp
  TorchWriter.cpp
  WeightMatching.cpp
  ZipArchive.cpp
  ZipWriter.cpp
  onnx/ExternalFiles.cpp
  onnx/Metadata.cpp
  onnx/Proto.cpp
  onnx/Rewriting.cpp)
target_link_libraries(tcc_io PUBLIC tcc_storage
                      PRIVATE tcc_core "${TCC_LIBZIP}" ZLIB::ZLIB Threads::Threads)
