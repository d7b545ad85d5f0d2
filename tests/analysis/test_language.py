import pytest

from opinionstream.analysis.language import is_foreign


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "@AmericanAir done",
        "WORST APP EVA SMH",
        "luv it sooo much omg lol 😍😍😍",
        "Nishant Okonkwo",
        "The crème brûlée was divine.",
        "Loved the pollo al ajillo and the patatas bravas",
        "Great phone (手机)",
        r"meh ¯\_(ツ)_/¯",
        "𝐠𝐫𝐞𝐚𝐭 ｂａｔｔｅｒｙ",
        "👍👍👍 10/10",
        "Slow\0 and\x1b buggy\x85",
        "",
    ],
)
def test_english_is_kept_however_it_is_written(text):
    assert not is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        "El pedido llegó tarde y la caja estaba rota.",
        "@examplebrand le colis est arrivé cassé, je suis très déçue #fail https://example.com/the-parcel",
        "Sehr gute Qualität, schnelle Lieferung",
        "O aplicativo fecha sozinho\0 quando abro as fotos",
        "Aplikasinya bagus tapi terlalu banyak iklan",
        "Батарея iPhone быстро садится",
        "很好",
        "配送が遅かったです",
        "बहुत अच्छा",
    ],
)
def test_another_language_is_recognised(text):
    assert is_foreign(text)
