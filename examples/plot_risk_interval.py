"""
How sure is the model of one patient's risk?
============================================

Eighty patients, most of them in their fifties and sixties, pin the risk down at those
ages and leave it open from 70 on. There the posterior predictive is more cautious
than the plain logistic fit.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import expit

from skcalib.linear_model import LaplaceLogisticRegression


def true_risk(age):
    return expit((age - 70) / 10)


rng = np.random.default_rng(0)
age = rng.normal(58, 8, size=80)
event = rng.random(80) < true_risk(age)
model = LaplaceLogisticRegression().fit(age[:, None], event)

ages = np.linspace(30, 100, 141)
low, high = model.predict_proba_interval(ages[:, None])[:, 1].T

_, ax = plt.subplots(layout="constrained")
ax.fill_between(ages, low, high, alpha=0.2, label="90% credible interval")
ax.plot(ages, model.predict_proba(ages[:, None])[:, 1], label="Posterior predictive")
ax.plot(ages, expit(model.intercept_ + model.coef_[0] * ages), ":", label="Plain fit")
ax.plot(ages, true_risk(ages), "k--", label="True risk")
ax.plot(age, event, "k|", alpha=0.5, label="Patients")
ax.set(xlabel="Age", ylabel="Risk")
ax.legend(loc="center left")
plt.show()
