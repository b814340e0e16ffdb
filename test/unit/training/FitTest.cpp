// test/e2e/training compares the numbers with PyTorch's, and the callers with each other.
#include "tcc/training.hpp"
#include "test/unit/Expect.h"
#include "test/unit/module/ToyModel.h"

#include <cmath>

using tcc::check;
using tcc::Dataset;
using tcc::Tensor;
using tcc::detail::call;
using testing::ElementsAre;

namespace {

/// The toy model starts as y = 2x + 1.
class Fit : public testing::Test {
protected:
  static tcc::Module openToy() {
    const tcc_instance_options oneThread = {sizeof oneThread, 1};
    return tcc::Module(call<tcc_module *>(tcc_module_from_descriptor, &toyModel, &oneThread));
  }

  Dataset readBy(tcc_sample_reader reader, void *context = nullptr) const {
    return Dataset(call<tcc_dataset *>(tcc_dataset_from_reader, reader, context, labels.handle()));
  }

  double valueOf(const char *name) const {
    return Tensor(call<tcc_tensor *>(tcc_module_get, module.handle(), name)).toVector()[0];
  }

  void fit(const Dataset &dataset) { tcc::fit(module, optimizer, dataset, options); }

  tcc::Module module = openToy();
  tcc::Optimizer optimizer = tcc::Optimizer::sgd(module);
  Tensor samples = column({0, 1, 2, 3, 4, 5}), labels = column({3, 5, 7, 9, 11, 13});
  Dataset data = Dataset({samples}, labels);
  tcc_fit_options options = TCC_FIT_DEFAULTS;
};

tcc_status giveColumn(const tcc_sample_request *request, const std::vector<float> &values) {
  const Tensor tensor = column(values);
  tcc_tensor_retain(request->inputs[0] = tensor.handle());
  return TCC_OK;
}

} // namespace

TEST_F(Fit, PredictsAndEvaluatesInEvaluationMode) {
  const Tensor backwards(tcc::Storage::of<double>({9, 1, 9, 2, 9, 3, 9, 4, 9, 5}), {5}, {-2}, 9);
  EXPECT_THAT(module.predict({backwards}).toVector(), ElementsAre(11, 9, 7, 5, 3));
  EXPECT_THAT(module.predict({Tensor(TCC_F32, {0, 1})}).shape(), ElementsAre(0, 1));
  const tcc::Metrics metrics = module.evaluate(data);
  EXPECT_EQ(metrics->samples, 6);
  EXPECT_EQ(metrics->loss_kind, TCC_LOSS_MSE);
  EXPECT_EQ(metrics->loss, 4);
  EXPECT_EQ(metrics->mean_absolute_error, 2);
  EXPECT_TRUE(std::isnan(metrics->top1));
  EXPECT_EQ(valueOf("seen"), 0);
  EXPECT_TRUE(tcc_module_is_training(module.handle()));
}

TEST_F(Fit, ReportsEachStepAndEpochUntilItIsStopped) {
  options.epochs = 5;
  options.validation = data.handle();
  std::vector<std::vector<int64_t>> reports;
  tcc::fit(module, optimizer, data, options, [&](const tcc_fit_report &report) {
    reports.push_back({report.event, report.epoch, report.training->samples,
                       report.validation ? report.validation->samples : 0});
    return report.epoch < 2;
  });
  EXPECT_THAT(reports,
              ElementsAre(ElementsAre(TCC_FIT_STEP, 1, 4, 0), ElementsAre(TCC_FIT_STEP, 1, 6, 0),
                          ElementsAre(TCC_FIT_EPOCH, 1, 6, 6), ElementsAre(TCC_FIT_STEP, 2, 4, 0)));
  EXPECT_EQ(valueOf("seen"), 10);
  EXPECT_ERROR(tcc::fit(module, optimizer, data, options,
                        [](const tcc_fit_report &) -> bool { throw std::runtime_error("mine"); }),
               "mine");
}

TEST_F(Fit, AsksAReaderForTheSamplesInTheEpochsOrder) {
  std::vector<int64_t> asked, order(6);
  options.seed = 3;
  fit(readBy(
      [](const tcc_sample_request *request) {
        auto &seen = *static_cast<std::vector<int64_t> *>(request->context);
        seen.insert(seen.end(), request->samples, request->samples + request->count);
        return giveColumn(request, {request->samples, request->samples + request->count});
      },
      &asked));
  check(tcc_epoch_order(3, 1, order.data(), 6));
  EXPECT_EQ(asked, order);
  EXPECT_FALSE(std::ranges::is_sorted(order));
}

TEST_F(Fit, ComputesTheGradientsOfASumInParts) {
  for (int repeat = 0; repeat < 2; ++repeat) {
    const tcc::Metrics metrics = {
        call<tcc_metrics *>(tcc_compute_gradients, module.handle(), data.handle(), nullptr),
        tcc_metrics_release};
    EXPECT_EQ(metrics->loss_sum, 24);
    const Tensor bias(call<tcc_tensor *>(tcc_module_get_gradient, module.handle(), "layer.bias"));
    EXPECT_EQ(bias.get({0}), -24);
  }
}

TEST_F(Fit, RefusesAReaderThatMisbehaves) {
  const Dataset failing = readBy([](const tcc_sample_request *request) -> tcc_status {
    giveColumn(request, {1});
    return TCC_ERROR_FILE;
  });
  EXPECT_EQ(tcc_fit(module.handle(), optimizer.handle(), failing.handle(), nullptr),
            TCC_ERROR_FILE);
  EXPECT_ERROR(fit(readBy([](const tcc_sample_request *) -> tcc_status { return TCC_OK; })),
               "must give a tensor for each");
  EXPECT_ERROR(
      fit(readBy([](const tcc_sample_request *request) { return giveColumn(request, {1}); })),
      "asked for 4 samples, but gave 1");
}

TEST_F(Fit, RefusesBadData) {
  EXPECT_ERROR(Dataset({samples}, column({1})), "1 labels for 6 samples");
  EXPECT_ERROR(Dataset({samples, column({1})}, labels), "differ in their number of samples");
  EXPECT_ERROR(Dataset({Tensor(TCC_F32, {})}, labels), "scalar");
  EXPECT_ERROR(Dataset({}, labels), "a tensor for each input");
  EXPECT_ERROR(fit({{samples, samples}, labels}), "takes 1 input, but got 2");
  EXPECT_ERROR(fit({{Tensor(TCC_F32, {6, 2})}, labels}), "each row of its tensor is 2");
  EXPECT_ERROR(fit({{samples.cast(TCC_U8)}, labels}), "not scaled");
  EXPECT_ERROR(fit({{samples}, Tensor(TCC_F32, {6, 2})}), "each label is 2");
  EXPECT_ERROR(fit({{column({1})}, column({NAN})}), "must be finite");
  EXPECT_ERROR(fit({{Tensor(TCC_F32, {0})}, Tensor(TCC_F32, {0})}), "no samples");
  EXPECT_ERROR(fit({{column({INFINITY})}, column({2})}), "so that step was not taken");
  EXPECT_EQ(valueOf("layer.weight"), 2);

  options.shuffle = 0;
  EXPECT_ERROR(fit({{column({0, 1, 2, 3, 4, -5})}, labels}), "x is negative");
}

TEST_F(Fit, RefusesBadOptions) {
  auto errorWith = [&](auto tcc_fit_options::*field, auto value) {
    options = TCC_FIT_DEFAULTS;
    options.*field = value;
    return errorOf([&] { fit(data); });
  };
  using testing::HasSubstr;
  EXPECT_THAT(errorWith(&tcc_fit_options::loss, 6), HasSubstr("no loss with the number 6"));
  EXPECT_THAT(errorWith(&tcc_fit_options::batch_size, -1), HasSubstr("negative"));
  EXPECT_THAT(errorWith(&tcc_fit_options::clip_norm, NAN), HasSubstr("clip_norm"));
  EXPECT_THAT(errorWith(&tcc_fit_options::validation_split, 0.99), HasSubstr("leaves no samples"));
  EXPECT_ERROR(tcc::fit(openToy(), optimizer, data), "another module");
  const int64_t second = 1;
  EXPECT_ERROR(call<tcc_predictor *>(tcc_predictor_from_module, module.handle(), &second, 1),
               "no output 1");
}
