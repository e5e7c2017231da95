// zlib's run-length mode does this job several times slower, libdeflate cannot leave a stream open,
// and ISA-L's bytes depend on the processor. The format is that of RFC 1951.

#include "io/deflate_piece.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <memory>
#include <queue>
#include <vector>

#include "io/bytes.hpp"

namespace isopleth {
namespace {

constexpr int deflate_end_of_block = 256;
constexpr int deflate_symbols = 286;
constexpr int deflate_longest_code = 15;
constexpr std::size_t deflate_longest_run = 258;
// A token is a byte, or 256 plus the length of a run that repeats the byte before it.
constexpr std::size_t deflate_tokens = 256 + deflate_longest_run + 1;

/// Bits in the order of the stream, from the lowest up.
struct DeflateBits {
  std::uint32_t value = 0;
  int count = 0;
};

class DeflateWriter {
 public:
  /// `to` needs 8 bytes beyond what is written.
  explicit DeflateWriter(char* to) : next_(to) {}

  /// Up to 56 bits together.
  void put(DeflateBits bits, DeflateBits more = {}) {
    held_ |= (bits.value | std::uint64_t{more.value} << bits.count) << held_count_;
    held_count_ += bits.count + more.count;
    const std::uint64_t little = little_endian(held_);
    std::memcpy(next_, &little, sizeof(little));
    next_ += held_count_ / 8;
    held_ >>= held_count_ & ~7U;
    held_count_ %= 8;
  }
  void pad_to_byte() { put({0, static_cast<int>(-held_count_ % 8)}); }
  char* end() const { return next_; }

 private:
  char* next_;
  std::uint64_t held_ = 0;
  unsigned held_count_ = 0;
};

// A byte of the result is 0 where one of the eight from `at` on repeats the byte before it.
std::uint64_t changes_from(const std::uint8_t* at) {
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), at - 1, 8);
  std::memcpy(&words[1], at, 8);
  return little_endian(words[0] ^ words[1]);
}

// Returns the number of tokens, which is at most that of the bytes. A run has 4 or more.
std::size_t find_runs(std::span<const std::uint8_t> bytes, std::uint16_t* tokens) {
  constexpr std::uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
  const std::uint8_t* at = bytes.data();
  const std::uint8_t* end = at + bytes.size();
  std::uint16_t* next = tokens;
  *next++ = *at++;
  while (end - at >= 8) {
    const std::uint64_t changes = changes_from(at);
    const std::uint64_t repeats = ~(((changes & low_bits) + low_bits) | changes | low_bits);
    const std::uint64_t pairs = repeats & repeats >> 8;
    const std::uint64_t starts = pairs & pairs >> 16;
    std::array<std::uint8_t, 8> literals{};
    std::memcpy(literals.data(), at, 8);
    for (std::size_t i = 0; i < 8; ++i) next[i] = literals[i];
    const int taken = starts == 0 ? 5 : std::countr_zero(starts) / 8;
    at += taken;
    next += taken;
    if (starts == 0) continue;
    const std::size_t room = std::min<std::size_t>(end - at, deflate_longest_run);
    std::size_t length = 4;
    std::uint64_t later = 0;
    for (; later == 0 && length + 8 <= room; length += std::countr_zero(later) / 8)
      later = changes_from(at + length);
    while (later == 0 && length < room && at[length] == *at) ++length;
    *next++ = 256 + length;
    at += length;
  }
  return std::copy(at, end, next) - tokens;
}

// In several tables, so that equal neighbors do not wait for each other's count.
std::array<std::uint32_t, deflate_tokens> count_tokens(std::span<const std::uint16_t> tokens) {
  constexpr std::size_t ways = 4;
  std::array<std::array<std::uint32_t, deflate_tokens>, ways> counts{};
  std::size_t i = 0;
  for (; i + ways <= tokens.size(); i += ways) {
    for (std::size_t way = 0; way < ways; ++way) ++counts[way][tokens[i + way]];
  }
  for (; i < tokens.size(); ++i) ++counts[0][tokens[i]];
  for (std::size_t way = 1; way < ways; ++way)
    std::ranges::transform(counts[0], counts[way], counts[0].begin(), std::plus());
  return counts[0];
}

// A token's symbol, and the bits that follow the symbol's code.
std::pair<unsigned, DeflateBits> deflate_symbol(unsigned token) {
  if (token < 256) return {token, {}};
  // One more bit, 0, is the code of distance 1.
  if (token == 256 + deflate_longest_run) return {deflate_symbols - 1, {0, 1}};
  const unsigned beyond_shortest = token - 256 - 3;
  const int extra = std::bit_width(beyond_shortest >> 3);
  return {257 + 4 * extra + (beyond_shortest >> extra),
          {beyond_shortest & ((1U << extra) - 1), extra + 1}};
}

std::vector<int> huffman_lengths(std::vector<std::uint64_t> counts) {
  using Node = std::pair<std::uint64_t, int>;
  while (true) {
    std::priority_queue<Node, std::vector<Node>, std::greater<>> lightest;
    int nodes = static_cast<int>(counts.size());
    for (int i = 0; i < nodes; ++i) {
      if (counts[i] > 0) lightest.emplace(counts[i], i);
    }
    std::vector<int> parents(2 * counts.size(), 0);
    for (; lightest.size() > 1; ++nodes) {
      std::uint64_t weight = 0;
      for (int child = 0; child < 2; ++child, lightest.pop()) {
        weight += lightest.top().first;
        parents[lightest.top().second] = nodes;
      }
      lightest.emplace(weight, nodes);
    }
    std::vector<int> depths(nodes, 0);
    for (int i = nodes - 1; i >= 0; --i) depths[i] = parents[i] == 0 ? 0 : depths[parents[i]] + 1;
    depths.resize(counts.size());
    if (std::ranges::max(depths) <= deflate_longest_code) return depths;
    // Closer counts give a shallower tree.
    for (std::uint64_t& count : counts) count = (count + 3) / 4;
  }
}

std::vector<DeflateBits> canonical_codes(const std::vector<int>& lengths) {
  std::vector<DeflateBits> codes(lengths.size());
  std::uint32_t next = 0;
  for (int length = 1; length <= deflate_longest_code; ++length, next *= 2) {
    for (std::size_t symbol = 0; symbol < lengths.size(); ++symbol) {
      if (lengths[symbol] != length) continue;
      codes[symbol].count = length;
      for (int bit = 0; bit < length; ++bit)
        codes[symbol].value = codes[symbol].value * 2 + (next >> bit & 1);
      ++next;
    }
  }
  return codes;
}

void put_deflate_header(DeflateWriter& writer, const std::vector<int>& lengths) {
  constexpr int distance_codes = 2;
  constexpr std::array length_order{16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                    11, 4,  12, 3, 13, 2, 14, 1, 15};
  writer.put({0b100, 3});  // Not the last block; it brings its own codes.
  writer.put({deflate_symbols - 257, 5});
  writer.put({distance_codes - 1, 5});
  writer.put({length_order.size() - 4, 4});
  // The lengths 0 to 15 get 4 bits each, and the symbols for repeats none.
  for (const int length : length_order) writer.put({length <= deflate_longest_code ? 4U : 0U, 3});
  const std::vector<DeflateBits> codes =
      canonical_codes(std::vector<int>(deflate_longest_code + 1, 4));
  for (const int length : lengths) writer.put(codes[length]);
  for (int i = 0; i < distance_codes; ++i) writer.put(codes[1]);
}

}  // namespace

std::string deflate_piece(std::span<const std::uint8_t> bytes) {
  if (bytes.empty()) return {};
  const auto token_memory = std::make_unique_for_overwrite<std::uint16_t[]>(bytes.size());
  const std::span tokens(token_memory.get(), find_runs(bytes, token_memory.get()));
  const std::array token_counts = count_tokens(tokens);

  std::vector<std::uint64_t> counts(deflate_symbols, 0);
  counts[deflate_end_of_block] = 1;
  for (std::size_t token = 0; token < deflate_tokens; ++token) {
    if (token_counts[token] > 0) counts[deflate_symbol(token).first] += token_counts[token];
  }
  const std::vector<int> lengths = huffman_lengths(counts);
  const std::vector<DeflateBits> codes = canonical_codes(lengths);
  std::array<DeflateBits, deflate_tokens> token_bits;
  std::size_t bit_count = 0;
  for (std::size_t token = 0; token < deflate_tokens; ++token) {
    if (token_counts[token] == 0) continue;
    const auto [symbol, rest] = deflate_symbol(token);
    const DeflateBits code = codes[symbol];
    token_bits[token] = {code.value | rest.value << code.count, code.count + rest.count};
    bit_count += std::size_t{token_counts[token]} * token_bits[token].count;
  }

  constexpr std::size_t room_for_header_and_end = 256;
  std::string piece(bit_count / 8 + room_for_header_and_end, '\0');
  DeflateWriter header_writer(piece.data());
  put_deflate_header(header_writer, lengths);
  // A copy whose address nothing has seen can live in registers.
  DeflateWriter writer = header_writer;
  for (std::size_t i = 1; i < tokens.size(); i += 2)
    writer.put(token_bits[tokens[i - 1]], token_bits[tokens[i]]);
  if (tokens.size() % 2 == 1) writer.put(token_bits[tokens.back()]);
  writer.put(codes[deflate_end_of_block]);
  // An empty stored block ends on a byte boundary.
  writer.put({0, 3});
  writer.pad_to_byte();
  writer.put({0xffff0000, 32});
  piece.resize(writer.end() - piece.data());
  return piece;
}

std::string zlib_ending(std::uint32_t adler) {
  // An empty last block, then the checksum.
  std::string ending{'\x03', '\0'};
  for (int shift = 24; shift >= 0; shift -= 8) ending += static_cast<char>(adler >> shift);
  return ending;
}

}  // namespace isopleth
