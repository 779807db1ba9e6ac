/// This file binds `Hash`, the base of `Vocabulary`, and `Column.encode`.
#include "bindings.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

std::int64_t integer_in(const char* name, nb::handle given, std::int64_t least, std::int64_t most) {
  const auto whole = nb::steal(PyNumber_Index(given.ptr()));
  PyErr_Clear();
  if (!whole.is_valid()) throw_type_error(std::string{name} + " must be an integer", given);
  if (std::int64_t value = 0; nb::try_cast(whole, value) && value >= least && value <= most)
    return value;
  throw InvalidArgument{std::string{name} + " must be from " + std::to_string(least) + " to " +
                        std::to_string(most) + ", not " + utf8_of(whole)};
}

Column encode(const Column& self, nb::handle categories, nb::handle stream) {
  Encoder encoder;
  if (!nb::try_cast(categories, encoder))
    throw_type_error("the categories must be a nock.Vocabulary or a nock.Hash", categories);
  const StreamRef stream_ref = as_stream(stream);
  return without_gil([&] { return self.encode(encoder, stream_ref); });
}

}  // namespace

void bind_encode(nb::module_& module, nb::class_<Column>& column) {
  nb::class_<Hash>(module, "Hash", wrapped_init())
      .def(
          "__init__",
          [](Hash* self, nb::handle buckets, nb::handle seed) {
            new (self)
                Hash{integer_in("buckets", buckets, 1, std::int64_t{1} << 31),
                     static_cast<std::uint32_t>(integer_in("the seed", seed, 0, UINT32_MAX))};
          },
          "buckets"_a.none(), "seed"_a = 0)
      .def_ro("buckets", &Hash::buckets)
      .def_ro("seed", &Hash::seed)
      .def("__reduce__",
           [](const Hash& self) {
             return nb::make_tuple(nb::type<Hash>(), nb::make_tuple(self.buckets, self.seed));
           })
      .def("__repr__", [](const Hash& self) {
        return nb::str("nock.Hash({}, seed={})").format(self.buckets, self.seed);
      });

  nb::class_<Vocabulary>(module, "VocabularyBase", wrapped_init())
      .def(
          "__init__",
          [](Vocabulary* self, const Column& values, const std::optional<Column>& ids) {
            new (self) Vocabulary{
                without_gil([&] { return ids ? Vocabulary{values, *ids} : Vocabulary{values}; })};
          },
          "values"_a, "ids"_a.none())
      .def_prop_ro("unknown", &Vocabulary::unknown);

  column.def("encode", encode, "categories"_a.none(), nb::kw_only(), "stream"_a = nb::none());
}

}  // namespace nock::python
