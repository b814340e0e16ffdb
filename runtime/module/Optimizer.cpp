#include "runtime/module/Optimizer.h"

#include "runtime/io/Saver.h"
#include "runtime/module/Pages.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <cmath>

namespace tcc {
namespace {

constexpr const char *versionName = "tcc_optimizer_version";
constexpr int64_t formatVersion = 1;

void checkRange(const char *name, double value, bool belowOne = false) {
  if (!(value >= 0) || !std::isfinite(value) || (belowOne && value >= 1))
    throw Error(std::string(name) + " must be 0 or more" + (belowOne ? " and below 1" : "") +
                ", not " + formatNumber(value));
}

void descend(const tcc_sgd_options &sgd, int64_t count, float *__restrict weights,
             const float *__restrict gradients) {
  const float rate = sgd.learning_rate, decay = sgd.weight_decay;
  for (int64_t i = 0; i < count; ++i)
    weights[i] -= rate * (gradients[i] + decay * weights[i]);
}

void descendWithMomentum(const tcc_sgd_options &sgd, int64_t step, int64_t count,
                         float *__restrict weights, const float *__restrict gradients,
                         float *__restrict velocities) {
  const float rate = sgd.learning_rate, decay = sgd.weight_decay, momentum = sgd.momentum;
  const float share = step == 1 ? 1 : 1 - sgd.dampening;
  const bool nesterov = sgd.nesterov;
  for (int64_t i = 0; i < count; ++i) {
    const float gradient = gradients[i] + decay * weights[i];
    velocities[i] = momentum * velocities[i] + share * gradient;
    weights[i] -= rate * (nesterov ? gradient + momentum * velocities[i] : velocities[i]);
  }
}

void adapt(const tcc_adam_options &adam, int64_t step, int64_t count, float *__restrict weights,
           const float *__restrict gradients, float *__restrict means, float *__restrict squares) {
  const bool decoupled = adam.decoupled_weight_decay;
  const float decay = decoupled ? 0 : adam.weight_decay;
  const float kept = decoupled ? 1 - adam.learning_rate * adam.weight_decay : 1;
  const float rate = adam.learning_rate / (1 - std::pow(adam.beta1, step));
  const float correction = 1 / std::sqrt(1 - std::pow(adam.beta2, step));
  const float share1 = 1 - adam.beta1, share2 = 1 - adam.beta2, beta2 = adam.beta2;
  const float epsilon = adam.epsilon;
  for (int64_t i = 0; i < count; ++i) {
    const float gradient = gradients[i] + decay * weights[i];
    means[i] += share1 * (gradient - means[i]);
    squares[i] = beta2 * squares[i] + share2 * gradient * gradient;
    weights[i] =
        kept * weights[i] - rate * means[i] / (std::sqrt(squares[i]) * correction + epsilon);
  }
}

} // namespace

void Optimizer::check(const Options &options) {
  std::visit(
      [](const auto &either) {
        checkRange("the learning rate", either.learning_rate);
        checkRange("the weight decay", either.weight_decay);
      },
      options);
  if (const auto *sgd = std::get_if<tcc_sgd_options>(&options)) {
    checkRange("the momentum", sgd->momentum);
    checkRange("the dampening", sgd->dampening);
    if (sgd->nesterov && (sgd->momentum == 0 || sgd->dampening != 0))
      throw Error("Nesterov's method needs momentum, and no dampening");
  } else {
    const auto &adam = std::get<tcc_adam_options>(options);
    checkRange("beta1", adam.beta1, true);
    checkRange("beta2", adam.beta2, true);
    checkRange("epsilon", adam.epsilon);
  }
}

Optimizer::Optimizer(std::shared_ptr<Module> trained, const Options &options)
    : module(std::move(trained)), options(options) {
  check(options);
  remembered.emplace("step", Tensor::zeros(DType::I64, {std::ssize(module->signature.parameters)}));
  auto addVector = [&](const char *name) {
    remembered.emplace(name, mapZeros(DType::F32, module->signature.flatSize));
  };
  if (std::holds_alternative<tcc_adam_options>(options)) {
    addVector("exp_avg");
    addVector("exp_avg_sq");
  } else if (std::get<tcc_sgd_options>(options).momentum != 0) {
    addVector("momentum_buffer");
  }
}

void Optimizer::step() {
  auto *steps = reinterpret_cast<int64_t *>(remembered.at("step").data());
  for (size_t i = 0; i < module->signature.parameters.size(); ++i)
    steps[i] += module->isTrainable(i);
  std::visit([&](const auto &either) { update(either, steps); }, options);
  ++module->weights->version;
}

void Optimizer::update(const tcc_sgd_options &sgd, const int64_t *steps) {
  float *weights = floatsOf(module->weights->flat), *gradients = floatsOf(module->gradients);
  float *velocities = sgd.momentum != 0 ? floatsOf(remembered.at("momentum_buffer")) : nullptr;
  module->forEachPiece([&](const Module::Piece &piece) {
    const auto [parameter, at, size] = piece;
    if (!module->isTrainable(parameter))
      return;
    if (velocities)
      descendWithMomentum(sgd, steps[parameter], size, weights + at, gradients + at,
                          velocities + at);
    else
      descend(sgd, size, weights + at, gradients + at);
  });
}

void Optimizer::update(const tcc_adam_options &adam, const int64_t *steps) {
  float *weights = floatsOf(module->weights->flat), *gradients = floatsOf(module->gradients);
  float *means = floatsOf(remembered.at("exp_avg"));
  float *squares = floatsOf(remembered.at("exp_avg_sq"));
  module->forEachPiece([&](const Module::Piece &piece) {
    const auto [parameter, at, size] = piece;
    if (module->isTrainable(parameter))
      adapt(adam, steps[parameter], size, weights + at, gradients + at, means + at, squares + at);
  });
}

double Optimizer::learningRate() const {
  return std::visit([](const auto &either) { return either.learning_rate; }, options);
}

void Optimizer::setLearningRate(double rate) {
  checkRange("the learning rate", rate);
  std::visit([&](auto &either) { either.learning_rate = rate; }, options);
}

std::vector<TensorEntry> Optimizer::entries() const {
  std::vector<TensorEntry> list = {
      TensorEntry::of(versionName, Tensor::copyOf(DType::I64, {}, &formatVersion))};
  for (const auto &[name, tensor] : remembered)
    list.push_back(TensorEntry::of(name, tensor));
  return list;
}

void Optimizer::save(const std::string &path) const {
  Saver saver(path);
  for (const TensorEntry &entry : entries())
    saver.push({entry, entry.dtype});
  saver.save();
}

void Optimizer::load(const TensorFile &file) {
  inFile(file.path(), [&] {
    if (!file.find(versionName))
      throw Error("it is not the state of an optimizer of tcc");
    int64_t version = 0;
    file.at(versionName).load().read(0, 1, DType::I64, &version);
    if (version != formatVersion)
      throw Failure(TCC_ERROR_VERSION, "it was saved by a newer version of tcc");

    std::vector<std::pair<Tensor, Tensor>> copies;
    for (const auto &[name, target] : remembered) {
      const TensorEntry *entry = file.find(name);
      if (!entry || file.tensors().size() != remembered.size() + 1)
        throw Error("it is the state of another kind of optimizer");
      if (entry->shape() != target.shape())
        throw Error("it is the state of another model's optimizer: " + quote(name) + " is " +
                    formatShape(entry->shape()) + ", not " + formatShape(target.shape()));
      copies.emplace_back(entry->load(), target);
    }
    for (const auto &[source, target] : copies)
      source.read(0, source.size(), target.dtype(), target.data());
  });
}

} // namespace tcc
