"""What a column's name suggests, in the languages that tills are commonly set to. Its cells count for more."""

import functools
import re
import unicodedata
from enum import Enum, auto


class Role(Enum):
    QUANTITY = auto()
    MEASURE = auto()  # Or anything else that is said of a row, and identifies nothing.
    GROUP = auto()  # Of items.
    ITEM = auto()
    ORDER = auto()
    CUSTOMER = auto()
    DESCRIPTION = auto()
    SHOP = auto()
    ID = auto()


ID_ROLES = (Role.ORDER, Role.CUSTOMER, Role.ID)
# Without accents. The first role that fits is taken, so "item price" is a measure, and "order item" an item.
WORDS = {
    Role.QUANTITY: """
        quantit qty qt qte qtd qtde qta quant units menge anzahl stuck cantidad cant unidades uds aantal antal ilosc
        mnozstvi maara mennyiseg adet miktar jumlah kuantitas
        количество кол кількість 数量 數量 個数 수량 تعداد الكمية
    """,
    Role.MEASURE: """
        price amount total cost sales value revenue profit discount tax date day time timestamp year month status
        rating age line position count weight preis betrag datum zeit prix montant precio importe fecha hora preco
        valor data prezzo prijs cena harga tanggal fiyat tarih
        цена сумма дата время 价格 单价 金额 日期 时间 単価 日付 가격 قیمت تاریخ
    """,
    Role.GROUP: """
        categor kategor subcategory department aisle brand warengruppe
        категория 类别 分类
    """,
    Role.ITEM: """
        item items lineitem product produkt produk produit producto produto prodotto article artikel articulo
        articolo artigo goods sku stock ean upc barcode service movie page ware vare towar zbozi tuote urun barang
        товар продукт артикул номенклатура 商品 产品 產品 品名 상품 품목 کالا محصول المنتج
    """,
    Role.ORDER: """
        order orders basket bill cart invoice receipt session ticket tid trans transaction txn visit bon beleg
        bestellung rechnung auftrag commande facture panier pedido factura venta fatura ordine scontrino bestelling
        paragon zamowienie faktur faktura transaksi nota fis siparis
        чек чека заказ 订单 單號 单号 小票 交易 注文 レシート 伝票 주문 فاکتور سفارش
    """,
    Role.CUSTOMER: """
        customer client member msisdn subscriber user kunde klant pelanggan musteri
        клиент 客户 会员 顧客 고객 مشتری
    """,
    Role.DESCRIPTION: """
        description bezeichnung designation libelle descripcion descricao
        наименование
    """,
    Role.SHOP: """
        store shop branch till register terminal outlet filiale kasse magasin caisse tienda caja loja negozio sube
        магазин касса 门店 店舗 매장 شعبه
    """,
    Role.ID: """
        id key index no nr num number sk nummer numero
        номер 编号 番号
    """,
}
# "Quantity returned" and "units in stock" are other things.
BESIDE_QUANTITY = "item items lineitem line order ordered sold sale sales product purchased total of net во"


def words_of(name: str) -> list[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name))
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFC", bare))
    return re.findall(r"[^\W\d_]+", parted.casefold().replace("\N{LATIN SMALL LETTER DOTLESS I}", "i"))


def pattern_for(known: str) -> str:
    """Long words may begin a compound, as in artikelnummer. Chinese, Japanese and Korean have no spaces."""
    if unicodedata.east_asian_width(known[0]) == "W":
        return known
    return rf"\b{known}" if len(known) >= 6 else rf"\b{known}(?:id|no|nr|code)?\b"


@functools.cache
def patterns() -> dict[Role, re.Pattern[str]]:
    return {role: re.compile("|".join(map(pattern_for, known.split()))) for role, known in WORDS.items()}


def role_of(name: str) -> Role | None:
    return role_of_words(" ".join(words_of(name)))


@functools.lru_cache(1024)
def role_of_words(words: str) -> Role | None:
    return next((role for role, pattern in patterns().items() if pattern.search(words)), None)


def is_quantity_name(name: str) -> bool:
    """Prefixes of two letters are a warehouse's, as in ss_quantity."""
    others = [word for word in words_of(name) if role_of(word) is not Role.QUANTITY]
    is_plain = all(len(word) <= 2 or word in BESIDE_QUANTITY.split() or role_of(word) is Role.ITEM for word in others)
    return role_of(name) is Role.QUANTITY and is_plain and "stock" not in others
