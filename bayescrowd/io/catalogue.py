"""Where the public data sets are published, their checksums, and whom to credit."""

from typing import NamedTuple


class Source(NamedTuple):
    """One file: its place in the cache, its pinned address and its SHA-256."""

    file: str
    url: str
    sha256: str


class Entry(NamedTuple):
    """One data set."""

    votes: Source
    truth: Source | None
    credit: str
    ordered: bool = False


_GITHUB = "https://raw.githubusercontent.com"
_ZHANG = f"{_GITHUB}/zhangyuc/SpectralMethodsMeetEM/6204f5fcab1766cb1b2c40fc1bff53b1613ddc6c/src"
_LI = f"{_GITHUB}/yuan-li/truth-inference-at-scale/621789b2d57324d3559dc973b2613d2296d73f55/data"
_HRA = f"{_GITHUB}/tao-j/hra/995a2439ffebc77fceb969972b8e475a1fc32c8b/matlab/data/readinglevel"
_LLMFAO = f"{_GITHUB}/dustalov/llmfao/9e224e94a40129fd6e1e1529b962307e84af40da"


def _from_zhang(name: str, authors: str, votes: str, truth: str, *, ordered: bool = False) -> Entry:
    return Entry(
        Source(f"{name}/{name}_crowd.txt", f"{_ZHANG}/{name}_crowd.txt", votes),
        Source(f"{name}/{name}_truth.txt", f"{_ZHANG}/{name}_truth.txt", truth),
        f"Crowd labels gathered for {authors}, as republished by Zhang, Chen, Zhou and Jordan (2014).",
        ordered,
    )


def _from_li(name: str, authors: str, folder: str, votes: str, truth: str) -> Entry:
    return Entry(
        Source(f"{name}/label.csv", f"{_LI}/{folder}/label.csv", votes),
        Source(f"{name}/truth.csv", f"{_LI}/{folder}/truth.csv", truth),
        f"Crowd labels gathered for {authors}, as republished by Li, Rubinstein and Cohn (2019).",
    )


CATALOGUE = {
    "web": _from_zhang(
        "web",
        "Zhou, Platt, Basu and Mao (2012)",
        votes="5b1ad44cebdcf59d42c83393a7dc3f4aa46746f5428c4caac275350247da6d6f",
        truth="7ff13173d6ad447e6959fa5226bcbef756ebe34d712eae908de30036824fc94f",
        ordered=True,
    ),
    "dog": _from_zhang(
        "dog",
        "Zhou, Platt, Basu and Mao (2012)",
        votes="1b5c88e0e6c08b8bcfb27be2c43093af06a0d649edc6a65ad719d5204b894b24",
        truth="e1378e027b6e51b664b0c75a61e638d71bbede890cd4af2a2c4dae3718596d24",
    ),
    "bluebird": _from_zhang(
        "bluebird",
        "Welinder, Branson, Belongie and Perona (2010)",
        votes="a63231e23dc02d0873d76669684812f9bad53a73f0580f43f4295175987f347e",
        truth="690660bf75f24d052bec3bb55bb8dc5f7ebdadbaf36de5db9a031221f2db2ce3",
    ),
    "rte": _from_zhang(
        "rte",
        "Snow, O'Connor, Jurafsky and Ng (2008)",
        votes="a51b7a607587accf7800895a8f0c005eaac28a23fbac6524432666960c5673e2",
        truth="0782ff14373c7fe3b2c652d0cc6b768512ed9edc718e2dcf790426c3045430a1",
    ),
    "trec": _from_zhang(
        "trec",
        "the TREC 2011 Crowdsourcing Track",
        votes="821141b1e95b1ff516ebccf6869f2ac88ca93035d6991b8039d76275866de402",
        truth="405b4ff78e79b912252f19ff68116e71abe3a21c2051c7c701e7a16acbeae3e4",
    ),
    "cf": _from_li(
        "cf",
        "CrowdFlower, at CrowdScale 2013",
        folder="active-crowd-toolkit/CF",
        votes="b0f98ddc9afefffcaf9670f591a3441b1bfc3eab70f8e4c35746310962920f06",
        truth="8d8f1b773b310fa91e550658ef88baedc4c522ccd395a1ffa9c185327b88080f",
    ),
    "ms": _from_li(
        "ms",
        "Rodrigues, Pereira and Ribeiro (2013)",
        folder="active-crowd-toolkit/MS",
        votes="4e59b88dbe48a0cd545a745c9718f3955729205d29da1bf883adc64bf7a3e378",
        truth="981c635d5cde03cd903bf319b030178420bc8aa3b6a3b7846abea4e974bc2294",
    ),
    "sp": _from_li(
        "sp",
        "Rodrigues, Pereira and Ribeiro (2013)",
        folder="active-crowd-toolkit/SP",
        votes="f7925ededbb2586bb8c787d29d0dc0fc28103daee5d436e683b42d555780e467",
        truth="26546f7031104001c4aa134268fe0a5df74e35b5ca7e7b7e56967849024e3ab3",
    ),
    "zencrowd_us": _from_li(
        "zencrowd_us",
        "Demartini, Difallah and Cudré-Mauroux (2012)",
        folder="active-crowd-toolkit/ZenCrowd_us",
        votes="0cac72c5ef33ec97f542630aa4131bd674973b0fd0dba857a7d0c20348df51ef",
        truth="545c2e0c9cd7fb91b9292584bd8bd73cbf1b25d2c48325e379dbf54eee87829e",
    ),
    "product": _from_li(
        "product",
        "Wang, Kraska, Franklin and Feng (2012)",
        folder="crowd_truth_inference/d_jn-product",
        votes="525098daa3d9aa4919160ecef7daaf65a42d2b92c01ffbb5b5ff17b63110b366",
        truth="cd86cc6574fa1693520085eb4b4919e6676afbdffbf53b708edadeeb0150d2f6",
    ),
    "face": _from_li(
        "face",
        "Mozafari et al. (2014)",
        folder="crowd_truth_inference/s4_Face%20Sentiment%20Identification",
        votes="fc10f625183432f6ed82d783ec0afb4a2e79009843a1c20757baad5c4e469686",
        truth="503987498b22b586a34bd9211cce88bf4fbb436396ccae3fd5e19a64a5a8dee9",
    ),
    "adult": _from_li(
        "adult",
        "Ipeirotis, Provost and Wang (2010)",
        folder="crowd_truth_inference/s5_AdultContent",
        votes="d72988724f7cdd628ce21fa1aaabecc4d03aef21bf59644d9e4033b774ac9a32",
        truth="1c52c5d528d16e031360d87ce384a80611bf23dedd5c7cfddf2c8ffc058772cb",
    ),
}

PAIRS = {
    "readability": Entry(
        Source(
            "readability/all_pair.txt",
            f"{_HRA}/all_pair.txt",
            "11af21ced2ed75edbd63e4ad6312bcf4203797e93bef449bef8e6ffae2cc8369",
        ),
        Source(
            "readability/doc_info.txt",
            f"{_HRA}/doc_info.txt",
            "f2b5c055fbf0ee32f910e9c64f77ef2252559d9c9d485bf717d3d978010dc835",
        ),
        "Comparisons of reading difficulty gathered for Chen, Bennett, Collins-Thompson and Horvitz (2013).",
    ),
    "llmfao": Entry(
        Source(
            "llmfao/crowd-comparisons.csv",
            f"{_LLMFAO}/crowd-comparisons.csv",
            "106564a4bf06f047a4662979384313c22d9b4ca901e780f9e8419f8e5581adb1",
        ),
        None,
        "Comparisons of language models from Ustalov (2023), LLMFAO, under the licence CC BY 4.0.",
    ),
}
