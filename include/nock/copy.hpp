/// `copy` moves typed elements between host and device memory, and checks their type and count.
#pragma once

#include <ranges>

#include "nock/typed_buffer.hpp"

namespace nock {
namespace detail {

struct RawSpan {
  Memory kind;
  const void* data;
  std::size_t count;
};

NOCK_API void copy_elements(RawSpan to, RawSpan from, std::size_t width, const StreamRef& stream,
                            SourceLine where);

template <class T>
inline constexpr bool is_span = false;
template <class T, Memory Kind>
inline constexpr bool is_span<Span<T, Kind>> = true;

/// Returns a span over a `Span`, a `TypedBuffer`, or a contiguous range in pageable host memory.
template <class Elements>
auto span_of(Elements& elements) noexcept {
  if constexpr (is_span<std::remove_const_t<Elements>>) {
    return elements;
  } else if constexpr (std::ranges::contiguous_range<Elements>) {
    using Element = std::remove_reference_t<std::ranges::range_reference_t<Elements>>;
    return Span<Element, Memory::pageable>{std::ranges::data(elements),
                                           std::ranges::size(elements)};
  } else {
    return elements.span();
  }
}

template <class T, Memory Kind>
RawSpan raw(Span<T, Kind> span) noexcept {
  return {Kind, span.data(), span.size()};
}

}  // namespace detail

/// Copies between spans, buffers and host containers of one element type. Throws `InvalidArgument`
/// if the two sides differ in size or overlap, or if a span is not in the kind of memory that its
/// type states.
///
/// With a stream, the copy is queued on that stream. Pageable memory may be used again on return.
/// Keep any other memory alive until the stream has run the copy. Without a stream, the copy runs
/// after the work on the legacy default stream, and has finished on return.
template <class To, class From>
void copy(To&& to, const From& from, const StreamRef& stream = {},
          SourceLine where = SourceLine::here()) {
  const auto target = detail::span_of(to);
  const auto source = detail::span_of(from);
  using Element = std::remove_pointer_t<decltype(target.data())>;
  static_assert(!std::is_const_v<Element>, "the destination of a copy must be writable");
  static_assert(std::is_same_v<Element, typename decltype(source)::value_type>,
                "both sides of a copy must have one element type");
  static_assert(std::is_trivially_copyable_v<Element>);
  detail::copy_elements(detail::raw(target), detail::raw(source), sizeof(Element), stream, where);
}

}  // namespace nock
