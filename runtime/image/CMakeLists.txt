find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(EXIF REQUIRED IMPORTED_TARGET libexif)

add_library(tcc_image STATIC Augmentation.cpp Image.cpp ImageFolder.cpp Jpeg.cpp Png.cpp Preprocess.cpp Resize.cpp)
target_link_libraries(tcc_image PUBLIC tcc_support PRIVATE JPEG::JPEG PNG::PNG PkgConfig::EXIF)
