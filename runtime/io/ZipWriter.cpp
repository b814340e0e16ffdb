#include "runtime/io/ZipWriter.h"

#include "runtime/support/Endian.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

namespace tcc {
namespace {

/// In a field, this says that the value is in the zip64 record.
constexpr uint32_t seeZip64 = 0xffffffff;
constexpr uint16_t plainVersion = 20;
constexpr uint16_t zip64Version = 45;
constexpr uint16_t madeOnUnix = 3 << 8 | zip64Version;

std::string extraField(uint16_t id, const std::string &content) {
  std::string field;
  appendLittle<uint16_t>(field, id);
  appendLittle<uint16_t>(field, content.size());
  return field + content;
}

std::string zip64Field(const std::vector<uint64_t> &values) {
  std::string content;
  for (uint64_t value : values)
    appendLittle<uint64_t>(content, value);
  return values.empty() ? "" : extraField(1, content);
}

std::string endRecords(uint64_t count, uint64_t directoryOffset, uint64_t directorySize) {
  std::string out;
  if (count >= 0xffff || directoryOffset + directorySize >= seeZip64) {
    out += "PK\6\6";
    appendLittle<uint64_t>(out, 44); // The size of the rest of this record.
    appendLittle<uint16_t>(out, madeOnUnix);
    appendLittle<uint16_t>(out, zip64Version);
    appendLittle<uint64_t>(out, 0); // Disk numbers.
    for (uint64_t value : {count, count, directorySize, directoryOffset})
      appendLittle<uint64_t>(out, value);
    out += "PK\6\7";
    appendLittle<uint32_t>(out, 0);
    appendLittle<uint64_t>(out, directoryOffset + directorySize);
    appendLittle<uint32_t>(out, 1); // Disks.
  }
  out += "PK\5\6";
  appendLittle<uint32_t>(out, 0); // Disk numbers.
  for (uint64_t value : {count, count})
    appendLittle<uint16_t>(out, std::min<uint64_t>(value, 0xffff));
  for (uint64_t value : {directorySize, directoryOffset})
    appendLittle<uint32_t>(out, std::min<uint64_t>(value, seeZip64));
  appendLittle<uint16_t>(out, 0); // No comment.
  return out;
}

} // namespace

std::string ZipWriter::Record::commonFields(size_t extraSize) const {
  constexpr uint16_t utf8Names = 1 << 11;
  constexpr uint16_t deflated = 8;
  // A fixed date, 1980-01-01, so that equal tensors give equal files.
  constexpr uint32_t timeAndDate = (1 << 5 | 1) << 16;
  std::string out;
  appendLittle<uint16_t>(out,
                         hasLargeSizes() || headerOffset >= seeZip64 ? zip64Version : plainVersion);
  appendLittle<uint16_t>(out, utf8Names);
  appendLittle<uint16_t>(out, compressed ? deflated : 0);
  appendLittle<uint32_t>(out, timeAndDate);
  appendLittle<uint32_t>(out, crc);
  appendLittle<uint32_t>(out, hasLargeSizes() ? seeZip64 : storedSize);
  appendLittle<uint32_t>(out, hasLargeSizes() ? seeZip64 : size);
  appendLittle<uint16_t>(out, name.size());
  appendLittle<uint16_t>(out, extraSize);
  return out;
}

std::string ZipWriter::Record::localHeader() const {
  std::string extra = hasLargeSizes() ? zip64Field({size, storedSize}) : "";
  if (!compressed) {
    constexpr uint16_t pytorchPadding = 0x4246;
    constexpr uint64_t fixedBytes = 30 + 4;
    const uint64_t unpadded = headerOffset + fixedBytes + name.size() + extra.size();
    extra += extraField(pytorchPadding, std::string(-unpadded % 64, '\0'));
  }
  return "PK\3\4" + commonFields(extra.size()) + name + extra;
}

std::string ZipWriter::Record::centralHeader() const {
  std::vector<uint64_t> large;
  if (hasLargeSizes())
    large = {size, storedSize};
  if (headerOffset >= seeZip64)
    large.push_back(headerOffset);
  const std::string extra = zip64Field(large);

  constexpr uint32_t ordinaryFile = 0100644u << 16;
  std::string out = "PK\1\2";
  appendLittle<uint16_t>(out, madeOnUnix);
  out += commonFields(extra.size());
  out.append(6, '\0'); // No comment, the first disk, no attributes.
  appendLittle<uint32_t>(out, ordinaryFile);
  appendLittle<uint32_t>(out, std::min<uint64_t>(headerOffset, seeZip64));
  return out + name + extra;
}

void ZipWriter::add(std::string name, Compression compression, std::string_view prefix,
                    const ElementRange &elements) {
  if (name.size() > 0xffff || name.find('\0') != std::string::npos)
    throw Error("a zip archive cannot hold the name " + quote(name));
  if (compression.enabled())
    compression.algorithm = Compression::Algorithm::Deflate;
  Record &record = records.emplace_back(
      Record{std::move(name), compression.enabled(), prefix.size() + elements.byteSize()});

  OutputFile &file = output.file;
  output.then([&record, &file] {
    record.headerOffset = file.size();
    file.write(record.localHeader());
    record.dataOffset = file.size();
  });
  record.crc = output.writeStream(compression, prefix, elements);
  output.then([&record, &file] {
    record.storedSize = file.size() - record.dataOffset;
    file.overwrite(record.headerOffset, record.localHeader());
  });
}

void ZipWriter::finish() {
  output.finish();
  OutputFile &file = output.file;
  const uint64_t directoryOffset = file.size();
  for (const Record &record : records)
    file.write(record.centralHeader());
  file.write(endRecords(records.size(), directoryOffset, file.size() - directoryOffset));
}

} // namespace tcc
