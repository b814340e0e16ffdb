#include "runtime/support/Options.h"
#include "runtime/training/Evaluation.h"
#include "runtime/training/Handles.h"

using namespace tcc;
using namespace tcc::capi;

LabelOptions capi::labelOptionsOf(int64_t loss, int64_t firstClass) {
  if (loss < TCC_LOSS_BY_SHAPE || loss > TCC_LOSS_L1)
    throw Error("there is no loss with the number " + std::to_string(loss));
  // Labels are compared as doubles.
  constexpr int64_t largestExact = int64_t(1) << 53;
  if (firstClass < -largestExact || firstClass > largestExact)
    throw Error("first_class is too far from 0");
  return {.loss = loss < 0 ? std::nullopt : std::optional(LossKind(loss)),
          .firstClass = firstClass,
          .inspectsValues = loss == TCC_LOSS_AUTO};
}

LabelOptions capi::labelOptionsOf(const tcc_evaluate_options *given) {
  const tcc_evaluate_options options = readOptions(given, TCC_EVALUATE_DEFAULTS);
  return labelOptionsOf(options.loss, options.first_class);
}

OwnedMetrics::OwnedMetrics(int64_t sampleCount, const Scores &scores, const Objective &objective)
    : tcc_metrics{.samples = sampleCount,
                  .loss_kind = int64_t(objective.loss),
                  .loss = scores.loss(),
                  .mean_absolute_error = scores.meanAbsoluteError(),
                  .top1 = scores.top1.accuracy(),
                  .top5 = scores.top5.accuracy(),
                  .loss_sum = scores.lossSum,
                  .loss_count = scores.lossCount,
                  .error_sum = scores.errorSum,
                  .error_count = scores.errorCount,
                  .in_top5 = scores.top5.correct,
                  .first_class = objective.firstClass(),
                  .class_count = std::ssize(scores.byClass)} {
  for (const Scores::Tally &tally : scores.byClass) {
    samplesByClass.push_back(tally.count);
    correctByClass.push_back(tally.correct);
  }
  class_samples = samplesByClass.data();
  class_correct = correctByClass.data();
}

void tcc_metrics_release(tcc_metrics *metrics) { delete static_cast<OwnedMetrics *>(metrics); }

tcc_status tcc_evaluate(tcc_predictor *handle, const tcc_dataset *dataset,
                        const tcc_evaluate_options *options, tcc_metrics **out) {
  return create(out, [&] {
    const Predictor &predictor = required(handle, "predictor")->predictor;
    const Dataset data = required(dataset, "dataset")->forLayout(predictor.layout);
    const int64_t asked = readOptions(options, TCC_EVALUATE_DEFAULTS).batch_size;
    if (asked < 0)
      throw Error("batch_size must not be negative");
    Evaluation evaluation({resultShapeOn(predictor, data), data.labels, labelOptionsOf(options)});
    evaluation.addAll(predictor, data,
                      asked ? asked : predictor.layout.fixedBatch.value_or(defaultPredictionBatch));
    return new OwnedMetrics(data.size(), evaluation.scores, evaluation.objective);
  });
}

tcc_status tcc_check_labels(int32_t rank, const int64_t *shape, const tcc_tensor *labels,
                            const tcc_evaluate_options *options) {
  return guard([&] {
    const Objective checked(makeLayout(rank, shape, nullptr, 0).shape, labelsOf(labels),
                            labelOptionsOf(options));
  });
}

tcc_status tcc_measure(const tcc_tensor *output, const tcc_tensor *labels,
                       const tcc_evaluate_options *options, tcc_metrics **out) {
  return create(out, [&] {
    const Tensor &rows = unwrap(required(output, "output"));
    const int64_t count = countSamples({rows});
    Evaluation evaluation(
        {rowShape(rows.shape()), labelsOf(labels, count), labelOptionsOf(options)});
    if (count > 0)
      evaluation.add(rows, consecutive(0, count));
    return new OwnedMetrics(count, evaluation.scores, evaluation.objective);
  });
}
